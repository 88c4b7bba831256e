version: 1
title: Range of the Sobieski business jet

disciplines:
  - SobieskiStructure
  - SobieskiAerodynamics
  - SobieskiPropulsion
  - SobieskiMission

design_space: SobieskiDesignSpace

samples:
  disciplines: [SobieskiStructure]
  output_names: [y_12, y_14, g_1]
  doe:
    name: LHS
    settings: {n_samples: 50}

surrogates:
  - discipline: SobieskiStructure

scenario:
  formulation: MDF
  objective_name: y_4
  maximize_objective: true
  constraints:
    - {output_name: g_1, constraint_type: ineq}
    - {output_name: g_2, constraint_type: ineq}
    - {output_name: g_3, constraint_type: ineq}
  optimizer:
    name: SLSQP
    settings: {max_iter: 50}
