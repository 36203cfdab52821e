"""Layer mixing, the pooling architectures and the classifier, stacked over runs."""
