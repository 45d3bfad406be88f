@"%~dp0tokenbook.exe" statusline %*
