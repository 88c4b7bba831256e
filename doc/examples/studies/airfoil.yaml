version: 1
title: Flow regimes of an airfoil

disciplines:
  - name: airfoil
    file: airfoil.py

design_space:
  incidence: {lower_bound: 0, upper_bound: 16}
  mach: {lower_bound: 0.3, upper_bound: 0.85}

samples:
  doe:
    name: LHS
    settings: {n_samples: 110000}

clustering:
  name: PCM
  settings:
    n_clusters: 3
    var_names: [drag, moment]
    backend: jax
