default_role: baker
workspaces: {shop: {baseline: counter}}
