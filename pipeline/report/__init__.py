"""The report: findings gathered from the manifests, and one template rendered twice."""
