"""From ids, files and photos to the features that the model scores."""
