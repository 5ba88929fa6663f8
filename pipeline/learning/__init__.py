"""The stages that join tables to models. Each imports torch, gensim or scikit-learn only when it runs."""
