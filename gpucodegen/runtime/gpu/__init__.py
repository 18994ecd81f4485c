"""NVIDIA and AMD GPUs.

device.py serves both through a Driver (driver.py), which is cuda.py or hip.py. resident_call.py takes
arrays that are on the GPU already, on the stream and with the allocator of their library (libraries.py).
"""
