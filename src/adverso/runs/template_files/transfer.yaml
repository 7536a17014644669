
# The published transfer types. Make their encoders beside this file, and then run it on the second site's store:
#   adverso pretrain first-store --out type-1
#   adverso pretrain second-store --from type-1 --epochs 10 --out type-2
#   adverso pretrain second-store --epochs 10 --out type-3
models: [trajectory]
variations:
  - {name: "II: pretrained at both sites", encoder: type-2}
  - {name: "I: pretrained at the first site", encoder: type-1}
  - {name: "III: pretrained at the second site", encoder: type-3}
