package main

import "os"

func pick(items []int, at int) int {
	label := "picking"
	println(label)
	return items[at] // panics
}

func survive() {
	defer func() { recover() }()
	pick(nil, 0)
}

func main() {
	if len(os.Args) > 1 {
		<-make(chan int) // waits
	}
	survive()
	pick([]int{1, 2, 3}, 7)
}
