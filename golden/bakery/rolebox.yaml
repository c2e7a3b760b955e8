default_role: baker
workspaces: {shop: {baseline: counter}}
vars: {shop: Crust & Crumb}
budgets: {"*": 1500}
