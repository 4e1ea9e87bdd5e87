"""`hf-kg train` as a script, for `accelerate launch --config_file accelerate_config.yaml train.py`."""

import sys

from hf_kg.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    main()
