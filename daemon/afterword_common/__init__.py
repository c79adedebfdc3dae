"""Code that both the daemon and its Python clients need. None of it is a public interface."""
