"""The c-means engine: arrays in, arrays out. It never imports GEMSEO."""
