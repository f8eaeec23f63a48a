template <typename T>
constexpr T at(const T *table, T index) {
    return table[index];
}
