module attributes {gcg.plan = [{name = "identity", arguments = [], results = [], outputs = [], temporaries = [], constants = [], assertions = [], steps = []}]} {
}
