version: 1
title: Range of the Sobieski business jet, on two levels

disciplines:
  - SobieskiStructure
  - SobieskiAerodynamics
  - SobieskiPropulsion
  - SobieskiMission

design_space: SobieskiDesignSpace

scenario:
  formulation: BiLevel
  objective_name: y_4
  maximize_objective: true
  optimizer: SLSQP
  sub_scenarios:
    - disciplines: [SobieskiPropulsion]
      design_variables: [x_3]
      objective_name: y_34
      constraints:
        - {output_name: g_3, constraint_type: ineq}
    - disciplines: [SobieskiAerodynamics]
      design_variables: [x_2]
      objective_name: y_24
      maximize_objective: true
      constraints:
        - {output_name: g_2, constraint_type: ineq}
    - disciplines: [SobieskiStructure]
      design_variables: [x_1]
      objective_name: y_11
      maximize_objective: true
      constraints:
        - {output_name: g_1, constraint_type: ineq}
