disciplines:
  - name: DiscFromExe
    settings:
      input_template: input.template
      output_template: output.template
      root_directory: runs
      command_line: sh ../../solver.sh
      input_filename: input.txt
      output_filename: output.txt
      parse_outfile_method: KEY_VALUE
design_space: {x: {lower_bound: 0, upper_bound: 1}}
samples:
  doe: {name: LHS, settings: {n_samples: 10, n_processes: 2}}
