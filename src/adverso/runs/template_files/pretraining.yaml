
# The published ablation: a pretrained start or a random one, with the domain embedding or without. All four arms
# predict over the whole vocabulary, so that their loss curves can be compared.
models: [trajectory]
trajectory: {objective: masked}
variations:
  trajectory.pretrain: [true, false]
  trajectory.domain_embedding: [true, false]
