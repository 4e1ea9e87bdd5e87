"""The metrics as ``evaluate`` modules. ``evaluate.load`` requires one class per file and one import per line."""
