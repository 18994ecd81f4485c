"""Looking at what a build wrote: finding, showing, comparing and running its intermediates."""
