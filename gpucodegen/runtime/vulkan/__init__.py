"""Vulkan: device.py runs kernel.spv through wgpu (driver.py), if requirements.py finds that it can."""
