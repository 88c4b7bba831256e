"""Reading the tables that users save from spreadsheets and solvers."""
