version: 1
title: Buckling of a column, by an external program

disciplines:
  - name: DiscFromExe
    settings:
      name: column
      command_line: python3 ../../solver.py  # Run in column/runs/1, 2, ...
      root_directory: column/runs
      input_template: column/deck.template
      input_filename: deck.txt
      output_template: column/results.template
      output_filename: results.txt
      parse_outfile_method: KEY_VALUE

design_space:
  radius: {lower_bound: 20, upper_bound: 60}  # mm
  thickness: {lower_bound: 1, upper_bound: 4}

simulations:
  n_processes: 2
  timeout: 60

samples:
  doe:
    name: LHS
    settings: {n_samples: 40}

surrogates:
  - discipline: column
