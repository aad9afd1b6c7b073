"""Tables, YAML settings and model files."""
