"""Each group is a function that takes the `Bench` and fills the `Table` of its name."""
