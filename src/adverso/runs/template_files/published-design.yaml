
# How far does the published case-control cut flatter a model? It leaks the label, so its model can't score patients.
variations:
  design: [forward, published]
