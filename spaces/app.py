"""The entry point of the Space's container."""

import os

from hf_kg.app import create_app, launch

demo = create_app(models=os.environ.get("HF_KG_MODELS", "").split())
print(f"Serving at {launch(demo, host=os.environ.get('GRADIO_SERVER_NAME', '127.0.0.1'))}", flush=True)
demo.block_thread()
