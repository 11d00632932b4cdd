"""Questions beside the verdict. Each folder holds a review's record, its sums and its section."""
