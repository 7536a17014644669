"""The trajectory transformer: its network, its pretraining and the model that is fine-tuned from it."""
