"""Reading the files that other apps export. All of it blocks, and none of it holds a file whole."""
