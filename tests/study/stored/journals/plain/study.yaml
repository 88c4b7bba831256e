disciplines: [{name: solver, file: solver.py}]
design_space: {x: {lower_bound: 0, upper_bound: 1}}
samples:
  doe: {name: LHS, settings: {n_samples: 10}}
