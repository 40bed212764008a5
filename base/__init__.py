"""What every layer uses: errors, files, the cache, and outside tools."""
