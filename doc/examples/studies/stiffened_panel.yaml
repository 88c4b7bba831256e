version: 1
title: The lightest stiffened panel

disciplines:
  - name: panel
    file: stiffened_panel.py

design_space:  # mm
  skin: {lower_bound: 1.5, upper_bound: 5}
  pitch: {lower_bound: 60, upper_bound: 160}
  height: {lower_bound: 20, upper_bound: 60}
  web: {lower_bound: 1, upper_bound: 4}
  width: {lower_bound: 8, upper_bound: 30}
  flange: {lower_bound: 1, upper_bound: 4}

samples:
  doe:
    name: LHS
    settings: {n_samples: 150}

surrogates:
  - discipline: panel

scenario:
  objective_name: mass
  constraints:
    - {output_name: stress, constraint_type: ineq, value: 380}
    - {output_name: buckling, constraint_type: ineq, value: 1}
