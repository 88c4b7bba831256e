version: 1
title: Every section of the first format
output: results

disciplines:
  - name: bowl
    file: bowl.py
    settings: {name: Bowl}
    depends_on: [loads.csv]

design_space:
  x: {size: 2, type: float, lower_bound: 0, upper_bound: [3, 2], value: 0.2}

samples:
  table:
    file: loads.csv
    columns: [load]
    separator: ";"
    decimal: ","
    skip_rows: 1
    header: true
    encoding: utf-8

clustering:
  name: FCM
  settings:
    n_clusters: 2
    epsilon: 1e-6
    transformer:
      load: {name: Scaler, settings: {coefficient: 2}}

surrogates:
  - name: PolynomialRegressor
    discipline: Bowl
    settings: {degree: 2}
    samples:
      disciplines: [Bowl]
      design_space:
        x: {lower_bound: [0, 0], upper_bound: 3}
      output_names: [depth, reach]
      doe: {name: LHS, settings: {n_samples: 20, seed: 3}}

scenario:
  formulation: DisciplinaryOpt
  objective_name: depth
  maximize_objective: false
  constraints:
    - {output_name: reach, constraint_type: ineq, value: 1, positive: false}
  optimizer: {name: SLSQP, settings: {max_iter: 30}}
  differentiation_method: finite_differences
