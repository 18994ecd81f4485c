"""From an exported function to dispatches and the plan that launches them."""
