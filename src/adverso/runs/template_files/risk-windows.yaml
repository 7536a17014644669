
# The published risk windows, each in place of the one above.
variations:
  - {name: 4 weeks, risk_days: [1, 28]}
  - {name: 2 weeks, risk_days: [1, 14]}
  - {name: 8 weeks, risk_days: [1, 56]}
  - {name: 12 weeks, risk_days: [1, 84]}
