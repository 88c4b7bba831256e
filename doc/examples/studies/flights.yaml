version: 1
title: Flight phases in an engine log

samples:
  table: flights.csv  # Made-up readings, a few of them from a faulty sensor.

clustering:
  name: PCM
  settings:
    n_clusters: auto
