version: 1
title: Mass against stiffness of a cantilever

disciplines:
  - {name: weigh, file: beam.py}
  - {name: bend, file: beam.py}

design_space:
  width: {lower_bound: 0.02, upper_bound: 0.06}
  height: {lower_bound: 0.06, upper_bound: 0.2}

samples:
  doe:
    name: LHS
    settings: {n_samples: 30}

surrogates:
  - discipline: bend

scenario:
  objective_name: [mass, stiffness]
  maximize_objective: [false, true]
  constraints:
    - {output_name: stress, constraint_type: ineq, value: 2.0e+8}
  optimizer: MNBI
