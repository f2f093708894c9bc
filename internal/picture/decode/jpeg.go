package decode

import "github.com/tholepin/thole/internal/picture/decode/jpeg"

func openJPEG(data []byte) (page, error) { return openJPEGStream(data, false) }

// openJPEGStream is told if the components are known to be RGB.
func openJPEGStream(data []byte, rgb bool) (page, error) {
	const pixelsPerBit = 64 // a block takes at least a bit
	file, err := jpeg.Open(data)
	if err != nil {
		return page{}, err
	}
	file.Untransformed = rgb
	return page{file.Width, file.Height, exifOrientation(file.EXIF), int64(len(data)) * 8 * pixelsPerBit, file.Decode}, nil
}
