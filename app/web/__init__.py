"""What every route shares: access, errors, paging and request logs."""
