"""Boot loaders, the media that real PCs boot from, and the disk that is kept between runs."""
