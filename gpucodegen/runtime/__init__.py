"""Runs a built folder. It needs only NumPy and the device's bindings, so it can be copied elsewhere.

    folder.py    reads launch.json, whose format is plan.py, and whose size expressions are sizes.py
    program.py   is what `gpucodegen.load` returns, and makes a call for each set of arguments
    call.py      checks the arguments (arguments.py, elements.py), allocates, launches and reads back
    steps.py     tells it what to launch, by following the plan's checks, branches and loops
    device.py    is all that it asks of a device; gpu/, cpu/, vulkan/ and the emulator each give one

timing/ times a folder on a GPU. header/ writes the same steps as C; it runs in a build, and needs Jinja.
"""
