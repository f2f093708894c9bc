package decode

import (
	"bytes"

	"github.com/tholepin/thole/internal/picture/decode/tiff"
)

// exifPrefix starts EXIF data in a JPEG. Some programs also write it in PNG and WebP.
var exifPrefix = []byte("Exif\x00\x00")

// exifOrientation returns 0 if the data gives none: damaged metadata is no reason to refuse a picture.
func exifOrientation(exif []byte) int {
	return tiff.Orientation(bytes.TrimPrefix(exif, exifPrefix))
}
