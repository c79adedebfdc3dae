" Rates the project's last answer. Needs clients/nvim on the runtimepath.
Afterword
AfterwordRate down task-result
AfterwordNote It is 4.
