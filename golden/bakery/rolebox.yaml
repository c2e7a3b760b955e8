default_role: baker
