"""AMD: ROCDL, GCN assembly and code objects."""
