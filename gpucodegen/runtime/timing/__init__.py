"""Times built folders on a GPU. Like the runtime, it needs only NumPy and the vendor's bindings."""
