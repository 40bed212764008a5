"""From a wrong output back to the operation where the trouble starts."""
