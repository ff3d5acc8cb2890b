"""Work that takes several steps or jobs. Commands and pages call these, and do none of it themselves."""
