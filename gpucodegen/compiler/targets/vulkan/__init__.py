"""Vulkan: what a device offers, and SPIR-V's ops and binary form."""
