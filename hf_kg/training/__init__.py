"""The training loop and its settings. A ``Task`` provides the batches, the loss and the validation metric."""
