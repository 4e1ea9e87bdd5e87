FROM python:3.15

# A Space runs its container with user id 1000.
RUN useradd --create-home --uid 1000 user
USER user
WORKDIR /home/user/app

RUN python -m venv /home/user/venv
ENV PATH=/home/user/venv/bin:$PATH
COPY --chown=user constraints.txt hf_kg-*.whl ./
RUN pip install --no-cache-dir --constraint constraints.txt "$(echo hf_kg-*.whl)[documents]"

COPY --chown=user app.py ./
ENV GRADIO_SERVER_NAME=0.0.0.0 TRANSFORMERS_VERBOSITY=error
EXPOSE 7860
CMD ["python", "app.py"]
