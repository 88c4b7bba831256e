disciplines: [{name: first, file: pair.py}, {name: second, file: pair.py}]
design_space: {x: {lower_bound: 0, upper_bound: 1}}
samples:
  doe: {name: LHS, settings: {n_samples: 10}}
