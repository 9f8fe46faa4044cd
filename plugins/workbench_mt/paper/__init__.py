"""The tables and the figure of Zhang, Li, Yang and Dong (2021), for `workbench report`."""
